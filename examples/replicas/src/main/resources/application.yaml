cordon:
  agent: chat
  store.bucket: conversations   # with the key in CORDON_STORE_KEY
  workspace:
    per-conversation: true
    ttl: 7d

# It asks nobody to log in, so it listens on loopback only.
server.address: 127.0.0.1

management:
  endpoints.web.exposure.include: health, metrics
  endpoint.health:
    show-details: always
    probes.enabled: true
    group.readiness.include: readinessState, cordon

spring:
  main.banner-mode: "off"
  datasource.url: ${DATABASE_URL}
  ai:
    chat.memory.repository.jdbc.initialize-schema: always
    openai.chat:
      base-url: ${MODEL_URL}
      model: ${MODEL}
      api-key: ${OPENAI_API_KEY:unused}
    model:
      embedding: none
      image: none
      moderation: none
      audio: {speech: none, transcription: none}
