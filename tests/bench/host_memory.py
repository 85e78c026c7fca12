"""host_memory.py LOG COMMAND...: runs the command, and appends its peak resident bytes to LOG."""

import resource
import subprocess
import sys

if __name__ == "__main__":
    code = subprocess.call(sys.argv[2:])
    with open(sys.argv[1], "a") as log:
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, file=log)
    sys.exit(code)
