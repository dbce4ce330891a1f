"""Our models and Hugging Face's behind one interface: `Model` = backend + task + processor."""

import logging
import re

# transformers imports torchao, which then logs that it has no CUDA kernels to load, and that torch
# dislikes one of its habits. Neither matters to int8. Here, the filter is in place before both.
HARMLESS = re.compile(r"Failed to load \S.*torchao.*\.so: |<enum '\w+'> is an Enum subclass ")

for name in ("torchao", "torch.utils._pytree"):
    logging.getLogger(name).addFilter(lambda record: not HARMLESS.match(record.getMessage()))
