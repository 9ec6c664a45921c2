# Sourced before the hook, with `skip` set to `read` or `after`. It succeeds if the daemon has said
# that no way could use this event, which spares starting Python. In any doubt it fails.
# waysd/session/skips.py writes what is read here.

case ${XDG_STATE_HOME:-} in /*) notes=$XDG_STATE_HOME ;; *) notes=${HOME:-}/.local/state ;; esac
notes=$notes/agent-ways/run/skips${CLAUDE_PROJECT_DIR:-}

# The listing also sets `top` and `main`, and defines `may_match`.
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

# The leave is for one call, so an event whose start the daemon never saw is not skipped.
skip_after() {
  [ -s "$notes/.after" ] && ways_are_unchanged && { true >"$notes/.after"; } 2>/dev/null &&
    command -p cat >/dev/null # or the writer would be cut off
}

is_idle_read() {
  case $payload in *'"tool_name":"Read"'* | *'"tool_name": "Read"'*) ;; *) return 1 ;; esac
  file=${payload#*'"file_path":'}
  file=${file# }
  case $file in \""$top"/*) file=${file#\""$top"} ;; *) return 1 ;; esac
  file=${file%%\"*}
  case $file in *\\* | *//* | */./* | */../*) return 1 ;; esac
  may_match "$file" && return 1
  # A link may lead anywhere, and a folder on the way may have guidance of its own.
  while [ -n "$file" ]; do
    [ ! -L "$top$file" ] && absent "$top$file/.git" "$top$file/.claude" "$top$file/.cursor" \
      "$main$file/.claude" "$main$file/.cursor" || return
    file=${file%/*}
  done
}

skip_read() {
  ways_are_unchanged || return
  payload=
  while IFS= read -r line; do payload=$payload$line; done
  payload=$payload$line
  [ "${#payload}" -lt 4096 ] && is_idle_read && return
  exec <<EOF
$payload
EOF
  return 1
}

# Other agents run these hooks too, and the notes are not about their calls.
[ -z "${COPILOT_CLI:-}${CURSOR_VERSION:-}" ] && "skip_$skip"
