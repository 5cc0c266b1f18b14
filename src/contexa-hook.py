#!python
# `contexa-hook`, without the import of `re` with which an older pip's launcher adds half to the wait for a call.
import os
import sys

from contexa._hooks import main

main()
sys.stdout.flush()
if "psycopg" not in sys.modules:  # which says goodbye to its server as Python exits
    os._exit(0)  # all is written and closed, and taking the modules apart would only keep the agent waiting
