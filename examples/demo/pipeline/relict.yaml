pipeline: orders
objective: Publish the day's order totals, and tell the team once.
destinations:
  site: ./site
stages:
  - name: export
    run: [node, export.mjs]
    outputs:
      - path: out/orders.csv
        checks: [{ property: rows, expected: 1000 }]
  - name: total
    run: [node, total.mjs]
    inputs: [out/orders.csv]
    outputs:
      - path: out/totals.json
        checks: [{ property: intact }]
        deliver: [{ destination: site, key: totals.json }]
  - name: announce
    needs: [total]
    run: [node, chat.mjs, send]
    effect:
      kind: message
      impact: [customer]
      reversibility: irreversible
      probe: [node, chat.mjs, find]
      settle_seconds: 0
