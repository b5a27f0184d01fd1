extends: ../../meusli/conf/cpu.yaml
