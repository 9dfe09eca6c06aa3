; Added to typescript.scm. What looks like a comment here is text.
(jsx_text) @prose
