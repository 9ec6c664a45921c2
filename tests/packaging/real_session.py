"""One prompt in the real Claude Code, in a given home. Prints what the model was sent.

It is a process of its own because Claude Code gets only loopback, and installers need a network.
"""

import json
import os
import sys

from tests.claude import rig
from tests.support import offline

if __name__ == "__main__":
    offline.isolate()
    home, prompt = sys.argv[1:]
    result = rig.run(os.environ["WAYS_TEST_CLAUDE"], {}, home, [prompt], [{}], home=home)
    print(json.dumps([request["body"].get("messages") for request in result.requests]))
    sys.exit(result.stderr if result.returncode else 0)
