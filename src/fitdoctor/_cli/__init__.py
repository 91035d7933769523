"""Internal. The options, inputs and outputs that the commands share."""
