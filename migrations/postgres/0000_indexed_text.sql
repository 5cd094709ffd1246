-- A text as an index holds it: itself, or when it is long, its start and its SHA-256. The two never have one length.
CREATE FUNCTION relict_indexed(whole text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
	SELECT CASE
		WHEN length(whole) <= 256 THEN whole
		ELSE left(whole, 256) || encode(sha256(decode(replace(whole, E'\\', E'\\\\'), 'escape')), 'hex')
	END
$$;
