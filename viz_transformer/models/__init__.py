"""Models of our own and from Hugging Face behind one interface, `base.Model`.

The interface:           base, info, limits
From logits to answers:  tasks, generation, entities, viterbi
From a pass to a trace:  recorder, labels, notes
From a name to a model:  loading, catalog, examples, cache, devices, memory
The adapters:            own/ for `nn`, hub/ for transformers
Our own on disk:         checkpoint, vocabulary, cleaning
Photo and sound files:   media/
Changing a model:        ablation, smaller, products, experiments/
"""

import logging
import re

# transformers imports torchao, which then logs that it has no CUDA kernels to load, and that torch
# dislikes one of its habits. Neither matters to int8. Here, the filter is in place before both.
HARMLESS = re.compile(r"Failed to load \S.*torchao.*\.so: |<enum '\w+'> is an Enum subclass ")

for name in ("torchao", "torch.utils._pytree"):
    logging.getLogger(name).addFilter(lambda record: not HARMLESS.match(record.getMessage()))
