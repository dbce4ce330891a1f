"""What the Train and Efficiency pages share: choosing data, and starting and showing runs."""
