# Renders three scenes, joins them, publishes all four under a version, and announces the film. It needs ffmpeg.
#   relict run --jobs 2             a first release
#   relict run --set version=v2     the same bytes under a new prefix: copied, not rendered, uploaded or announced
#   relict run --set crf=30         a new recipe: rendered again, and the old files are set aside
pipeline: film
params:
  version: v1
  crf: 23
destinations:
  cdn: ./published # or s3://bucket/film, or rclone:dropbox:film
stages:
  - name: render
    foreach:
      - { name: opening, pattern: smptebars, seconds: 2 }
      - { name: story, pattern: testsrc, seconds: 4 }
      - { name: credits, pattern: rgbtestsrc, seconds: 2 }
    run: >-
      ffmpeg -nostdin -v error -f lavfi -i {item.pattern}=size=320x180:rate=25:duration={item.seconds}
      -pix_fmt yuv420p -crf {crf} -movflags +faststart scenes/{item.name}.mp4
    outputs:
      - path: scenes/{item.name}.mp4
        # Measured from the packets: the header of a file that was cut still claims its full length.
        checks: [{ property: duration_seconds, expected: "{item.seconds}", tolerance: 0.2 }]
        deliver: [{ destination: cdn, key: "{version}/{item.name}.mp4" }]
  - name: join
    needs: [render]
    inputs: [scenes.txt]
    run: ffmpeg -nostdin -v error -f concat -i scenes.txt -c copy -movflags +faststart out/film.mp4
    outputs:
      - path: out/film.mp4
        checks: [{ property: duration_seconds, expected: { sum_of: ["scenes/*.mp4"] }, tolerance: 0.2 }]
        deliver: [{ destination: cdn, key: "{version}/film.mp4" }]
  - name: announce
    needs: [join]
    run: echo "$RELICT_EFFECT_KEY a new cut is out" >> outbox.log
    effect:
      kind: message
      probe: grep -qsF "$RELICT_EFFECT_KEY " outbox.log || exit 10
      settle_seconds: 0
