"""Pruning, quantisation and distillation, each as a kind of background run.

plan = orders.make_plan("prune", model, "zh-en", sets.usual_material(model), orders.Options())
orders.submit("lighter", plan).findings()
"""
