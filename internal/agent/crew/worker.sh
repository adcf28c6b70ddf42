#!/bin/sh
# Starts the worker program of this file's name with the run's whole environment.
# OMC passes on only a few variables, and no key. The tmux server has them all,
# so none has to be written down.
own=${0%/workers/*}
{ read -r tmux && read -r socket; } <"$own/server" || exit
eval "$("$tmux" -S "$socket" show-environment -g -s)"
PATH=$crew_path
worker=$(command -v "${0##*/}") || exit 127
export PATH="$own/tools:$PATH" TERM=screen-256color
exec "$worker" "$@"
