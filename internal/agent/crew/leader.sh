# Stands in for a team's leader for one turn. It reads the name of one of its
# functions from each line of input, and answers with that function's output,
# each line behind "|", and then with "=" and its exit code.
#
# All calls come from this one shell because the sandbox lets a process see only
# its own relatives: started apart, the program would take its workers for dead.
#
# leader.go sets the crew_ variables, and defines program and check_runtime.

not_yet=75
run=${TMPDIR:?}/crew
own=$HOME/$crew_folder
teams=.$crew_name/state/team

# With no other server named, every call of tmux, by anyone, reaches the private one.
unset TMUX TMUX_PANE
export TMUX_TMPDIR="$run" crew_path="$PATH"
rm -rf "$run" && mkdir -m 700 "$run" || exit

find_programs() {
	for name in tmux $crew_workers; do
		if ! path=$(command -v "$name"); then
			echo "$name is not on PATH"
			return 127
		fi
		# OMC will not run a worker from a temporary folder, and must see one to refuse it.
		case $crew_name:$path in
		omc:/tmp/* | omc:/var/tmp/* | omc:/dev/shm/*) rm -f "$own/workers/$name" ;;
		esac
	done
	check_runtime >/dev/null && program team --help
}

# Makes a folder anew that ignores itself, unless it is the project's. That also
# holds for checkpoints, which do not read the workspace's .git.
hide() {
	mark="# A team's state, which Podium removes at the next turn."
	[ "$(head -n 1 "$1/.gitignore" 2>/dev/null)" != "$mark" ] || rm -rf "$1"
	mkdir "$1" && printf '%s\n*\n' "$mark" >"$1/.gitignore"
}

# Workers are told to look for their team in the workspace.
make_room() {
	hide ".$crew_name" 2>/dev/null || { hide ".$crew_name/state" && hide ".$crew_name/logs"; } || return
	mkdir -p "$teams" || return
	[ -n "$crew_root_variable" ] || return 0
	export "$crew_root_variable=$run"
	mkdir -p "$run/$teams" && rmdir "$teams" && ln -s "$run/$teams" "$teams"
}

# The leader's pane runs no shell, because workers' messages are typed into it.
open_terminal() {
	shell=$(command -v bash || echo /bin/sh)
	tmux -u -f /dev/null set -g default-shell "$shell" \; set -g default-command "$shell" \; \
		new-session -d -s crew -x 240 -y 200 'exec cat >/dev/null' || return
	socket=$(tmux display -p '#{socket_path}') && leader=$(tmux display -p '#{pane_id}') || return
	printf '%s\n' "$(command -v tmux)" "$socket" >"$own/server"
	export "TMUX=$socket,$(tmux display -p '#{pid}'),0" TMUX_PANE="$leader" PATH="$own/workers:$PATH" "$crew_leader_setting"
}

# The start goes on in the background, because it lasts until every worker has taken up a task.
start_team() {
	{
		program team "$@" "$crew_spec" "$crew_task" >"$run/start.log" 2>&1
		echo $? >"$run/start.new" && mv "$run/start.new" "$run/start.code"
	} &
}

start_ralph() { start_team ralph; }

start_result() {
	[ -f "$run/start.code" ] || return $not_yet
	cat "$run/start.log"
	return "$(cat "$run/start.code")"
}

list_tasks() {
	for team in "$teams"/*/tasks; do
		[ -d "$team" ] || continue
		team=${team%/tasks}
		program team api list-tasks --input "{\"team_name\":\"${team##*/}\"}" --json
		return
	done
	return $not_yet
}

# OMX also opens a pane of figures, which never stands still.
worker_panes() {
	tmux list-panes -a -F '#{pane_id} #{pane_start_command}' | awk -v leader="$leader" '$1 != leader && !/ hud --watch/ { print $1 }'
}

show_screens() {
	for pane in $(worker_panes); do
		echo "$pane"
		tmux capture-pane -p -J -t "$pane" | awk 'NF { $1 = $1; print " " $0 }' | tail -n 24
	done
}

remind_workers() {
	panes=$(worker_panes)
	for pane in $panes; do tmux send-keys -t "$pane" -l "$crew_reminder"; done
	sleep 1 # An Enter that comes with the text is taken for part of a paste.
	for pane in $panes; do tmux send-keys -t "$pane" Enter; done
}

while read -r request; do
	"$request" </dev/null >"$run/answer" 2>&1
	code=$?
	awk '{ print "|" $0 }' "$run/answer"
	echo "=$code"
	rm -f "$run/answer" # What the request left running may still hold it.
done
