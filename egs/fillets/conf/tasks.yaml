# One model that transcribes, translates into English and names the topic, which is the level's branch of the game.
extends: two_whispers.yaml
encoders:
  tiny: null
  english: {kind: whisper, model: openai/whisper-base, decoder: translate}
streams: [whisper]
prompt:
  first_pass: [whisper, english]
  translation: "In English: "
  topic: "Topic: "
  topics: [Any level, Branch of New Generation, City In the Deep, Coral reef, Dump, Ending, Fish House, Secret Computer,
    Ship Wrecks, Silver's Ship, Treasure Cave, UFO, UFO Exit]
