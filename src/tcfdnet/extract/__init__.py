"""A recording to one walk a person: detect in each frame, track across frames, keep the good frames."""
