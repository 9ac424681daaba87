#!/bin/sh
# Calls one of the application's functions. It needs nothing but the shell.
folder=/run/cordon/functions

case ${2:-${1:---help}} in
  -h | --help | --list)
    echo "Usage: cordon FUNCTION ['{\"name\": value}' | -]    With -, the JSON is read from the input."
    while IFS= read -r line; do printf '%s\n' "$line"; done <$folder/catalog.txt
    exit
    ;;
esac
if [ $# -gt 2 ]; then
  echo "cordon: Give the arguments as one JSON object, in single quotes." >&2
  exit 2
fi
arguments=${2:-'{}'}
if [ "$arguments" = - ]; then
  arguments=
  if command -v cat >/dev/null; then
    arguments=$(cat)
  else
    while IFS= read -r line || [ -n "$line" ]; do arguments="$arguments $line"; done
  fi
fi

# callers.py answers the door by making these pipes, the second one last.
pipes=$folder/shell/$$
if ! printf '\n%s\n' $$ 2>/dev/null >$folder/door; then
  # An older gVisor opens no pipe on a read-only mount, which is how root sees this folder.
  if ! command -v python3 >/dev/null; then
    echo "cordon: Cannot write to $folder/door. With root, this takes a newer runsc or python3." >&2
    exit 1
  fi
  printf '%s' "$arguments" | python3 -IS $folder/cordon.py "$1"
  exit
fi
tries=0
until [ -p $pipes.out ]; do
  tries=$((tries + 1))
  [ $tries -lt 200 ] || sleep 0.02 2>/dev/null
done
exec 4<$pipes.out 3>$pipes.in
printf '%s\000%s\000' "$1" "$arguments" >&3

if ! IFS= read -r status <&4; then
  echo "$1: The application did not answer." >&2
  exit 1
fi
# The shell reads a byte at a time, which is slow for a long result.
if [ "$status" = ok ] && command -v head >/dev/null; then
  exec head -n 1 <&4
fi
IFS= read -r text <&4 || exit 1
if [ "$status" != ok ]; then
  printf '%s: %s\n' "$1" "$text" >&2
  exit 1
fi
printf '%s\n' "$text"
