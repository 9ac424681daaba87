cordon:
  agent: analyst
  limits:
    memory: 768MB
    command-timeout: 90s

spring:
  main:
    banner-mode: "off"
    web-application-type: none
  ai.model:
    embedding: none
    image: none
    moderation: none
    audio: {speech: none, transcription: none}

logging.level.root: warn
