# Untested: no engine has run this file. It joins the network that Evolution and n8n are already on.
services:
  conversas:
    build: { context: .., dockerfile: deploy/Dockerfile }
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
    networks: [shared]
    environment:
      CONVERSAS_PUBLIC_URL: ${CONVERSAS_PUBLIC_URL:?Give the https address of the reverse proxy}
      CONVERSAS_PROXY_COUNT: 1
      # So that n8n may call http://conversas:8000, and the hub may call its neighbours.
      CONVERSAS_EXTRA_HOSTS: conversas
      CONVERSAS_ALLOWED_NETWORKS: ${SHARED_SUBNET:?Give the subnet that docker network inspect shows}

networks:
  shared: { external: true, name: "${SHARED_NETWORK:?Give the name of the network of Evolution and n8n}" }

volumes:
  data:
