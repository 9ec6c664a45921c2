# Hands a hook call to the installed package. hooks.json sets its variables and sources it.
# The usual path uses the shell's built-ins alone, so it starts no more than an installed hook does.

data=${CLAUDE_PLUGIN_DATA:-}
memo=${data:+$data/installation}
export WAYS_PLUGIN=1

from_memo() {
  [ -f "$memo" ] && { IFS= read -r python && IFS= read -r script; } <"$memo" &&
    [ -x "$python" ] && [ -f "$script" ] &&
    { is_skipped || from_front || "$python" -I -S "$script" --deadline "$deadline"; }
}

from_front() {
  /usr/bin/perl -ft "${script%/*}/front.pl" --python "$python" --deadline "$deadline" 2>/dev/null
}

# An older package has no such file.
is_skipped() {
  [ -n "${skip:-}" ] && [ -f "${script%/*}/skip.sh" ] && command . "${script%/*}/skip.sh"
}

# Slower, and writes the memo. A relative PATH entry would lead into the project.
from_command() {
  for found in "$(command -v hookclient)" "$HOME/.local/bin/hookclient" \
    "$CLAUDE_PLUGIN_ROOT/../.venv/bin/hookclient"; do
    case $found in /*) ;; *) continue ;; esac
    [ -x "$found" ] &&
      "$found" hook --deadline "$deadline" --remember "$memo" 2>/dev/null && return
  done
  return 1
}

# So that the writer is not cut off. In the background, as the input may never end.
discard_input() {
  { cat <&3 >/dev/null 2>&1 & } 3<&0
}

tell_once() {
  [ -e "$data/told" ] && return
  [ -n "$data" ] && { mkdir -p "$data" && true >"$data/told"; } 2>/dev/null
  printf '%s' '{"systemMessage": "The Ways plugin is idle: it found no working `hookclient` on the PATH or in ~/.local/bin. Run `uv tool install .` or `pipx install .` in a clone of Ways, then `waysd models`."}'
}

if [ "${starting:-}" = yes ]; then
  # Each session looks afresh, as another installation may have taken the command's place.
  from_command || from_memo || { discard_input && tell_once; }
else
  from_memo || from_command || discard_input
fi
