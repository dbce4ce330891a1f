"""Training in the background. Each run is a folder, and a process of its own that writes to it.

run = queue.submit("dates", Order(Settings(model="tiny"), "translation", probe), data)
run.status().state, run.history().points
"""
