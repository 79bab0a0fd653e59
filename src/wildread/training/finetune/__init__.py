"""`wildread finetune`: teach a model the text in a user's own crops. `run.finetune` is the way in."""
