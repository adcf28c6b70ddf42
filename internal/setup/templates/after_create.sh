#!/bin/sh
# Podium runs this on the host, in each new and empty workspace. It must leave the branch checked out.
set -eu

# --no-local, because a clone of a path would share its files with the agent.
git clone --quiet --no-local -- "$SYMPHONY_REPOSITORY_CLONE_URL" .
if git show-ref --quiet --verify "refs/remotes/origin/$SYMPHONY_ASSIGNED_BRANCH"; then
	git switch --quiet "$SYMPHONY_ASSIGNED_BRANCH"
else
	git switch --quiet --create "$SYMPHONY_ASSIGNED_BRANCH"
fi

# The agent has a home of its own, without your git settings.
git config user.name "$(git config user.name || echo Podium)"
git config user.email "$(git config user.email || echo podium@localhost)"
