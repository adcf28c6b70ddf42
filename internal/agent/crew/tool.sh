#!/bin/sh
# Workers call the team's program by its usual name, whatever the workflow's command for it is.
PATH=$crew_path
eval "$crew_command \"\$@\""
