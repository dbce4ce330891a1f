"""Why a model answered as it did: which input tokens, which heads and which layers."""
