"""What the daemon, which writes the record, and replay, which reads it, must agree on."""

EVENT_VERSION = "1"
STORE_VERSION = 3
DAMAGED_STORES = "store.sqlite3.damaged-*"  # set aside, beside the store
MAIN_AGENT = "main"
# With the id of an Agent call, this stands for the subagent that the call will start.
DISPATCH_PREFIX = "dispatch-"
# A session named so is a probe by `hookclient doctor`: it is answered, and never recorded.
PROBE_PREFIX = "doctor-probe-"
# What was learnt from a label goes when the label does.
DROP_STALE_HEADS = """
    DELETE FROM heads WHERE EXISTS
        (SELECT 1 FROM json_each(heads.labels) WHERE value NOT IN (SELECT id FROM main.labels))
"""
