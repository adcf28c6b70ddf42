# The scripted agent. It writes down every note-… word that its prompt holds, so the file shows what has reached it.
prompt=$(cat)
case $prompt in
*"This is research"*)
	echo "The answer is note-from-research."
	exit
	;;
esac
if [ ! -e "$1" ]; then
	"$PODIUM_BIN" tool call pull_request '{"title":"Write down the notes","body":"Described by the agent."}' >&2 || exit
fi
printf '%s\n' "$prompt" | grep -o 'note-from-[a-z]*' | while read -r note; do
	grep -qx "$note" "$1" 2>/dev/null || echo "$note" >>"$1"
done
echo "Wrote down the notes."
