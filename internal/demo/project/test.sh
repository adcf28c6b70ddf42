passed=0 failed=0

# expect OUTPUT COMMAND...
expect() {
	want=$1
	shift
	got=$("$@")
	if [ "$got" = "$want" ]; then
		passed=$((passed + 1))
	else
		failed=$((failed + 1))
		echo "FAIL: $* gave '$got', not '$want'"
	fi
}

for file in lib/*.sh tests/*.sh; do
	. "./$file"
done
echo "$passed good, $failed bad"
[ "$failed" -eq 0 ]
