"""Training in the background. Each run is a folder, and a worker process that writes to it.

The app and the command line submit a run to one queue, and follow it by reading its folder:

    run = queue.submit("dates", dataset.run_config(Settings("tiny")), dataset.data)
    run.status().state, run.history().logs

Another package adds a kind of run by subclassing `RunKind` and `Job`.
"""
