# Sourced before the hook that follows a call. It succeeds if the daemon has said that no way could
# use this event, which spares starting the hook. In any doubt it fails.
# waysd/session/skips.py writes what is read here.

case ${XDG_STATE_HOME:-} in /*) notes=$XDG_STATE_HOME ;; *) notes=${HOME:-}/.local/state ;; esac
notes=$notes/agent-ways/run/skips${CLAUDE_PROJECT_DIR:-}

ways_are_unchanged() {
  listing=$notes/.listing-1
  case ${CLAUDE_PROJECT_DIR:-} in /*) ;; *) return 1 ;; esac
  [ -O "$listing" ] && command . "$listing" 2>/dev/null
}

older() {
  for each; do [ "$listing" -nt "$each" ] && [ -e "$each" ] || return; done
}

absent() {
  for each; do [ ! -e "$each" ] || return; done
}

# Or the writer would be cut off. Nobody need wait for it.
discard_input() {
  { command -p cat <&3 >/dev/null 2>&1 & } 3<&0
}

# The leave is for one call, so an event whose start the daemon never saw is not skipped.
skip_after() {
  [ -s "$notes/.after" ] && ways_are_unchanged && { true >"$notes/.after"; } 2>/dev/null &&
    discard_input
}

# Other agents run these hooks too, and the notes are not about their calls.
[ -z "${COPILOT_CLI:-}${CURSOR_VERSION:-}" ] && skip_after
