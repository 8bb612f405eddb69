"""Files of questions and Hub data sets to questions, in their splits."""
