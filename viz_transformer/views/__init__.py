"""Pictures of results, with no knowledge of the app.

A builder turns a result into a spec, which is plain data with every number worked out. The
painters draw a spec in the browser or with matplotlib, and export turns it into bytes.
"""
