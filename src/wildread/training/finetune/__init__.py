"""`wildread finetune`: teach a model the text in a user's own crops or photos. `run.finetune` is the way in."""
