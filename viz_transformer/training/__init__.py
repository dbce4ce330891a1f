"""Training: one loop for every task and every backend.

data = hold_out([Pair("1 2 3", "3 2 1"), ...])
trainer = Trainer(data, Settings(model="tiny"))
while not trainer.finished:
    print(trainer.advance(50), trainer.evaluate())
trainer.learner.save(folder)
"""
