# A stand-in for a coding agent. It gets the prompt on standard input, edits the
# files and prints a summary, as any `command` agent does, but its edits are prepared.
prompt=$(cat)
told() { case $prompt in *"$1"*) ;; *) return 1 ;; esac; }
sleep 1 # so that there is something to watch

case $PODIUM_ISSUE_TITLE in
"Add trim")
	cat >lib/trim.sh <<'EOF'
trim() { printf '%s\n' "$1" | sed 's/^ *//; s/ *$//'; }
EOF
	echo 'expect "a b" trim "  a b "' >tests/trim.sh
	echo "Added trim, with a test."
	;;
"Add word_count")
	printf '%s\n' 'expect 2 word_count "a b"' 'expect 2 word_count "a   b"' >tests/word_count.sh
	if told "FAIL: word_count"; then
		cat >lib/word_count.sh <<'EOF'
word_count() { printf '%s\n' "$1" | awk '{ print NF }'; }
EOF
		echo "Added word_count. My first version counted repeated spaces as words; the check caught it."
	else
		cat >lib/word_count.sh <<'EOF'
word_count() { printf '%s\n' "$1" | tr ' ' '\n' | grep -c ''; }
EOF
		echo "Added word_count."
	fi
	;;
"Add slug"*)
	cat >lib/slug.sh <<'EOF'
slug() { trim "$1" | tr 'A-Z ' 'a-z-'; }
EOF
	echo 'expect "hello-world" slug " Hello World "' >tests/slug.sh
	echo "Added slug on top of trim, with a test."
	;;
"Is upper safe"*)
	cat <<'EOF'
It is safe, but leaves them as they are: `upper` maps only a to z.

Changing them too would take `awk '{ print toupper($0) }'` and a UTF-8 locale.
EOF
	;;
"Add shorten")
	if ! told "Message from"; then
		"$PODIUM_BIN" tool ask "Should shorten mark the cut with three dots?"
		exit
	fi
	cat >lib/shorten.sh <<'EOF'
shorten() { if [ "${#1}" -le "$2" ]; then printf '%s\n' "$1"; else printf "%.$2s...\n" "$1"; fi; }
EOF
	printf '%s\n' 'expect "abc..." shorten abcdef 3' 'expect "abc" shorten abc 3' >tests/shorten.sh
	echo "Added shorten, with three dots. (Being a script, I would have chosen them whatever you said.)"
	;;
*)
	echo "I am a script, and know only the demo's own issues. Set agent.kind in WORKFLOW.md to codex or claude."
	;;
esac
