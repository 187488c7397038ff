"""One Prefect task for each stage: arrays in, core called, validated tables out."""
