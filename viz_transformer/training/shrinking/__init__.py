"""Model compression: head pruning, int8 quantisation and distillation, each as a background run.

plan = plans.make_plan("prune", model, "zh-en", sets.usual_material(model), CompressionOptions())
results = read_results(plans.submit("lighter", plan))
"""
