"""Sessions: their documents, and what their records say of them."""

# A client that was killed never says that its session has ended, so one that is idle for this long counts as over.
RUNNING_SECONDS = 3600
STEPS_OF_A_START = 8  # a session that was cancelled within these has found nothing yet
