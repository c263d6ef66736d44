-- Where in the source a frame was. Both are NULL unless a PDB tells.

ALTER TABLE frames ADD COLUMN file TEXT; -- the path that the compiler saw
ALTER TABLE frames ADD COLUMN line INTEGER;
