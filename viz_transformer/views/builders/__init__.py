"""Pure functions from results, such as a trace or a decoding, to picture specs."""
