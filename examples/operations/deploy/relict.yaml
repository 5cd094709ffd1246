pipeline: web
objective: Run version 2 on all three hosts.
stages:
  - name: deploy
    run: sh deploy.sh
    recipe: { version: 2 }
    effect:
      kind: deploy
      target: production
      reversibility: compensable
      impact: [customer, system]
      compensate: curl -fsS -X DELETE "$SERVICES/hosts"
