title: MEUSLI in 28 languages
source: "Concina, Fong, Matassoni and Brutti, MEUSLI: a Multilingual Projector for LLM-based ASR and Beyond, table 2"
baseline: whisper_own_decoder
hours: 7622
columns:
  commonvoice: {set: test_commonvoice}
  fleurs: {set: test_fleurs}
  mlc_slm: {set: test_mlc_slm}
rows:
  whisper_own_decoder:
    of: eurollm_1.7b
    system: own:whisper
    published:
      commonvoice: {es: 7.60, de: 8.85, nl: 7.96, pt: 10.49, gl: 25.07, en: 16.75, pl: 11.91, cs: 12.77, fr: 15.07,
        hu: 16.82, it: 7.70, sv: 20.95, ro: 20.62, da: 18.15, eu: 42.74, bg: 19.88, fi: 18.37,
        lv: 32.75, lt: 36.07, el: 26.39, sk: 70.65, sl: 39.20, et: 37.68, cy: 66.05, sr: 99.34,
        mt: 98.39, br: 154.33, ga: 216.52}
      fleurs: {es: 3.05, de: 4.71, nl: 5.76, pt: 3.95, gl: 12.54, en: 4.91, pl: 5.41, cs: 11.22, fr: 5.47,
        hu: 14.32, it: 2.89, sv: 8.57, ro: 9.10, da: 14.60, bg: 13.03, fi: 8.42, lv: 18.75, lt: 24.01,
        el: 12.73, sk: 15.40, sl: 20.03, et: 19.00, cy: 34.47, sr: 22.78, mt: 77.49, ga: 609.95}
      mlc_slm: {es: 15.70, de: 20.77, pt: 34.92, en: 8.14, fr: 32.74, it: 29.24}
  eurollm_1.7b:
    published:
      commonvoice: {es: 5.22, de: 7.11, nl: 6.83, pt: 9.39, gl: 12.70, en: 12.94, pl: 14.19, cs: 11.16, fr: 11.24,
        hu: 14.59, it: 6.01, sv: 15.99, ro: 17.39, da: 18.81, eu: 19.96, bg: 24.26, fi: 22.61,
        lv: 27.12, lt: 28.27, el: 30.06, sk: 35.84, sl: 34.72, et: 37.19, cy: 50.40, sr: 56.49,
        mt: 58.84, br: 95.68, ga: 82.23}
      fleurs: {es: 4.09, de: 7.79, nl: 8.65, pt: 4.86, gl: 9.98, en: 6.34, pl: 8.68, cs: 11.32, fr: 7.83,
        hu: 16.87, it: 3.32, sv: 10.94, ro: 9.65, da: 14.65, bg: 15.20, fi: 15.29, lv: 17.23, lt: 24.30,
        el: 18.35, sk: 9.71, sl: 19.41, et: 19.83, cy: 39.96, sr: 27.60, mt: 44.89, ga: 88.06}
      mlc_slm: {es: 21.86, de: 32.77, pt: 51.75, en: 46.56, fr: 42.05, it: 36.13}
  eurollm_9b:
    settings: {llm: {model: utter-project/EuroLLM-9B}}
    published:
      commonvoice: {es: 3.65, de: 5.22, nl: 5.00, pt: 7.23, gl: 9.01, en: 10.51, pl: 11.00, cs: 8.05, fr: 9.43,
        hu: 10.08, it: 4.45, sv: 12.08, ro: 14.42, da: 14.41, eu: 16.11, bg: 18.63, fi: 17.94,
        lv: 20.32, lt: 18.60, el: 24.24, sk: 25.97, sl: 28.17, et: 27.97, cy: 39.93, sr: 45.18,
        mt: 48.56, br: 80.77, ga: 83.15}
      fleurs: {es: 3.53, de: 5.84, nl: 6.09, pt: 3.83, gl: 6.81, en: 4.68, pl: 6.06, cs: 8.57, fr: 5.84,
        hu: 12.72, it: 2.70, sv: 8.09, ro: 7.30, da: 10.76, bg: 10.81, fi: 11.26, lv: 11.92, lt: 17.25,
        el: 13.76, sk: 6.52, sl: 14.71, et: 15.40, cy: 33.41, sr: 23.74, mt: 35.42, ga: 84.51}
      mlc_slm: {es: 24.51, de: 38.50, pt: 45.32, en: 18.34, fr: 53.44, it: 33.80}
  apertus_8b:
    settings: {llm: {model: swiss-ai/Apertus-8B-2509}}
    published:
      commonvoice: {es: 4.49, de: 5.51, nl: 5.45, pt: 8.75, gl: 11.27, en: 11.23, pl: 12.03, cs: 9.25, fr: 9.85,
        hu: 14.86, it: 5.03, sv: 12.89, ro: 15.31, da: 15.46, eu: 12.14, bg: 18.73, fi: 16.83,
        lv: 19.51, lt: 20.02, el: 23.53, sk: 29.98, sl: 30.43, et: 28.76, cy: 39.25, sr: 35.29,
        mt: 48.68, br: 73.40, ga: 88.55}
      fleurs: {es: 3.76, de: 5.37, nl: 6.32, pt: 4.47, gl: 8.43, en: 5.20, pl: 6.21, cs: 5.58, fr: 6.33,
        hu: 15.85, it: 2.78, sv: 8.58, ro: 7.92, da: 10.43, bg: 10.37, fi: 11.06, lv: 11.25, lt: 17.06,
        el: 14.22, sk: 6.70, sl: 13.73, et: 13.75, cy: 30.05, sr: 23.65, mt: 39.87, ga: 88.99}
      mlc_slm: {es: 25.22, de: 34.01, pt: 48.41, en: 15.71, fr: 50.11, it: 34.22}
