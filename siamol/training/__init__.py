"""Training the RPN and UpdateNet on Detectron2's trainer, from stills and from sequences."""
