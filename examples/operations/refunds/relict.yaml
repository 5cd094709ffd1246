pipeline: refunds
objective: Pay only the refunds that a person has approved.
stages:
  - name: refund
    run: curl -fsS --data-binary @refunds.txt "$SERVICES/refunds"
    inputs: [refunds.txt]
    effect: { kind: payment, target: main-account, approval: true, reversibility: irreversible, impact: [financial] }
