"""What is shown of scores over time: sentences, charts and their page."""
