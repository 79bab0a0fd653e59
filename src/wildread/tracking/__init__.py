"""Text in video: read a keyframe now and then, follow each line between them, and vote on its words."""
