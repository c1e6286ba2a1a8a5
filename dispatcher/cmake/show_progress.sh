#!/bin/sh
# Usage: show_progress.sh BUILD_FOLDER COMPILER ARGUMENTS...
# pip hides a build's output, so this counts the compiled files on the terminal itself.
build=$1
shift
{
  compiled=$(find "$build" -name '*.o' -path '*.dir/*' | wc -l)
  all=$(grep -c '"file":' "$build/compile_commands.json")
  printf '\r\033[K  dropcast: compiled %d of %d files ' "$compiled" "$all" >/dev/tty
} 2>/dev/null
exec "$@"
