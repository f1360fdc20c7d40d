"""Organs at risk under names in the style of AAPM TG-263, with their spellings.

The table is model-labelled: it was written from the standard's rules, and is not the AAPM's own list. It holds only
spellings that can mean nothing else, so `orbit`, `canal` and `SV` are left out.

In a standard name, `{}` stands for the side, L or R. Commas separate spellings. A spelling's words may come in any
order, `|` separates alternatives for one word, `?` marks a word that may be left out, and a word in capitals stands for
its alternatives in `SHORTHAND`.
"""

import re

SIDES = {
    "L": "l lt lft left li links linke linker gauche sx sin sinister sinistra sinistro izq izqdo izquierda izquierdo",
    "R": "r rt rgt right re rechts rechte rechter droit droite dx dex dexter dextra destra destro dcha dcho derecha "
    "derecho",
}

SHORTHAND = {
    "ARTERY": "a|art|artery|arteria",
    "BONE": "bone|os",
    "BOTH": "both|bilat|bilateral|total|combined",
    "BRACHIAL": "brachial|brach|brachialis",
    "CAROTID": "carotid|carotis|carotide",
    "CARTILAGE": "cartlg|cartilage",
    "CONSTRICTOR": "constrict|constrictor|constr",
    "FEMORAL": "femur|femoral|fem",
    "GLAND": "gland|glnd|gl|glandula|glande",
    "INFERIOR": "i|inf|inferior|lower",
    "MIDDLE": "mid|middle",
    "MUSCLE": "musc|muscle",
    "NERVE": "nrv|nerve|nerv|nervus|nerf|n",
    "OPTIC": "optic|opt|optical|opticus|optique",
    "SUPERIOR": "s|sup|superior|upper",
    "VEIN": "v|vein|vena",
    "VESICLE": "ves|vesicle|vesicles",
}

_BRAIN_AND_EYES = {
    "Brain": "whole? brain, gehirn|hirn|cerveau|encephale|cerebro|encefalo|hersenen",
    "Brainstem": "brain stem, hirnstamm|hersenstam, tronc cerebral, tronco encefalico|encefalo",
    "Cerebellum": "cerebellum|kleinhirn|cervelet|cerebelo",
    "Hippocampus_{}": "hippocampus|hippocampe|hipocampo|ippocampo|hippo",
    "Hippocampi": "BOTH? hippocampi, BOTH hippocampus",
    "Hypothalamus": "hypothalamus",
    "Lobe_Frontal_{}": "frontal lobe",
    "Lobe_Occipital_{}": "occipital lobe",
    "Lobe_Parietal_{}": "parietal lobe",
    "Lobe_Temporal_{}": "temporal|temp lobe, temporallappen",
    "Pituitary": "GLAND? pituitary, hypophysis|hypophyse|hypofyse|hipofisis|ipofisi",
    "OpticChiasm": "OPTIC? chiasm|chiasma, chiasma opticum, quiasma optico?",
    "OpticNrv_{}": "OPTIC NERVE, sehnerv|opticus, nervio optico, nervo ottico",
    "Eye_{}": "eye|eyeball|globe|auge|oeil|ojo|occhio|oog, eye globe, bulbus oculi",
    "Eyes": "BOTH? eyes, BOTH eye",
    "Lens_{}": "eye? lens, linse|augenlinse|cristallin|cristalino|cristallino",
    "Cornea_{}": "cornea",
    "Retina_{}": "retina",
    "Glnd_Lacrimal_{}": "GLAND? lacrimal|lachrymal|lacrimalis|lacrymale, tranendruse|traenendruese",
    "Cochlea_{}": "cochlea|cochlee|coclea",
    "Ear_Internal_{}": "inner|internal ear, innenohr",
    "Ear_Middle_{}": "MIDDLE ear, mittelohr",
    "Skull": "BONE? skull",
}

_HEAD_AND_NECK = {
    "Parotid_{}": "GLAND? parotid|parotis|parotide|parotida|parotidea",
    "Parotids": "BOTH? parotids, parotid glands|glnds, BOTH parotid",
    "Glnd_Submand_{}": "GLAND? submand|submandib|submandibular|submandibularis|submandibulaire, smg",
    "Glnd_Submands": "glnd? submands, submandibular glands",
    "Glnd_Subling_{}": "GLAND? subling|sublingual|sublingualis",
    "Glnd_Thyroid": "GLAND? thyroid|thyroide|thyroidea, schilddruse|schilddruese|schildklier|tiroides|tiroide",
    "Bone_Mandible": "BONE? mandible|mandibula|mandibule|mandibola, unterkiefer",
    "Bone_Hyoid": "BONE? hyoid",
    "Joint_TM_{}": "tm|temporomandibular joint, tmj|kiefergelenk",
    "Cavity_Oral": "oral cavity|cav, mundhohle|mundhoehle|mondholte, cavite buccale, cavidad oral, cavo orale",
    "Cavity_Nasal": "nasal cavity",
    "Lips": "lips|lippen|levres|labios|labbra",
    "Tongue": "tongue|zunge|langue",
    "Palate_Hard": "hard palate",
    "Palate_Soft": "soft palate",
    "Larynx": "larynx|kehlkopf|laringe",
    "Larynx_SG": "larynx sg|supraglottic, supraglottis",
    "Glottis": "glottis, glottic area|larynx",
    "Pharynx": "pharynx|faringe",
    "Nasopharynx": "nasopharynx",
    "Oropharynx": "oropharynx",
    "Cartlg_Thyroid": "thyroid CARTILAGE",
    "Cricoid": "cricoid CARTILAGE?",
    "Cricopharyngeus": "MUSCLE? cricopharyngeus",
    "Musc_Constrict": "MUSCLE? pharyngeal|pharynx? CONSTRICTOR|constrictors, pcm",
    "Musc_Constrict_S": "MUSCLE? pharyngeal? CONSTRICTOR SUPERIOR, pcm SUPERIOR",
    "Musc_Constrict_M": "MUSCLE? pharyngeal? CONSTRICTOR MIDDLE, musc constrict m, pcm MIDDLE|med",
    "Musc_Constrict_I": "MUSCLE? pharyngeal? CONSTRICTOR INFERIOR, pcm INFERIOR",
    "Musc_Masseter_{}": "MUSCLE? masseter",
    "Musc_Sclmast_{}": "MUSCLE? sclmast|sternocleidomastoid|scm",
    "A_Carotid_{}": "ARTERY? CAROTID",
    "BrachialPlex_{}": "BRACHIAL plex|plexus, plexo braquial",
    "BrachialPlexs": "brachial plexs|plexuses, BOTH brachial plexus",
}

_SPINE = {
    "SpinalCord": "spinal? cord, myelon|myelum|ruckenmark|rueckenmark|ruggenmerg, moelle epiniere, "
    "medula espinal, medulla spinalis, midollo spinale",
    "SpinalCanal": "spinal|vertebral canal, spinalkanal, canal medullaire|medular",
    "ThecalSac": "thecal sac",
    "CaudaEquina": "cauda equina?",
    "SacralPlex": "sacral plex|plexus",
    "Sacrum": "BONE? sacrum, kreuzbein",
    **{
        f"VB_{part.upper()}{number}": f"vb|vertebra|vertebrae {part}{number}"
        for part, count in (("c", 7), ("t", 12), ("l", 5))
        for number in range(1, count + 1)
    },
}

_THORAX = {
    "Lung_{}": "lung|lunge|poumon|pulmon|polmone",
    "Lungs": "BOTH? lungs, BOTH lung, lungen|poumons|pulmones|polmoni|longen",
    "Lung_{}UL": "lung upper lobe",
    "Lung_{}LL": "lung lower lobe",
    "Lung_LUL": "lung? lul",
    "Lung_LLL": "lung? lll",
    "Lung_RUL": "lung? rul",
    "Lung_RML": "lung? rml, lung middle lobe right|r|rt",
    "Lung_RLL": "lung? rll",
    "Trachea": "trachea|trachee|traquea|luftrohre|luftroehre",
    "Carina": "carina",
    "Bronchus_{}": "bronchus",
    "Bronchus_Main_{}": "main|mainstem bronchus",
    "Airway_Prox": "prox|proximal airway|airways, prox|proximal bronchial tree",
    "Esophagus": "esophagus|oesophagus|osophagus|esoph|oesoph|oesophage|esofago|speiserohre|speiseroehre|slokdarm",
    "Heart": "whole? heart, herz|coeur|corazon|cuore",
    "Pericardium": "pericardium",
    "Atrium_{}": "heart? atrium",
    "Ventricle_{}": "heart? ventricle",
    "A_LAD": "ARTERY? lad, lad coronary artery?, left anterior descending artery?",
    "A_Aorta": "aorta|aorte",
    "A_Aorta_Asc": "a? aorta asc|ascending|ascendens",
    "A_Pulmonary": "ARTERY pulmonary|pulmonalis",
    "A_Subclavian_{}": "ARTERY subclavian|subclavia",
    "V_Pulmonary": "VEIN|veins pulmonary",
    "V_Venacava_S": "v? venacava SUPERIOR, vena cava SUPERIOR, svc",
    "V_Venacava_I": "v? venacava INFERIOR, vena cava INFERIOR, ivc",
    "GreatVes": "great ves|vessels",
    "Breast_{}": "breast|mamma|brust|sein|mama|mammella",
    "Breasts": "BOTH? breasts, BOTH breast",
    "Chestwall": "chest wall, thoraxwand",
    "Chestwall_{}": "chest wall, thoraxwand",
    "Sternum": "BONE? sternum",
    "Clavicle_{}": "BONE? clavicle|clavicula",
    "Scapula_{}": "BONE? scapula",
    "Humerus_{}": "BONE? humerus",
    **{f"Rib{number:02}_{{}}": f"rib {number}|{number:02}" for number in range(1, 13)},
}

_ABDOMEN = {
    "Liver": "liver|leber|foie|higado|fegato",
    "Gallbladder": "gall bladder, gallenblase, vesicule biliaire",
    "BileDuct_Common": "common bile duct",
    "Spleen": "spleen|milz|bazo|milza",
    "Pancreas": "pancreas|pankreas",
    "Stomach": "stomach|magen|estomac|estomago|stomaco|maag",
    "Duodenum": "duodenum|duodeno",
    "Jejunum": "jejunum",
    "Ileum": "ileum",
    "Bowel": "bowel|darm",
    "Bowel_Small": "small|sm bowel|intestine, dunndarm|duenndarm, intestin grele, intestino delgado",
    "Bowel_Large": "large|lg bowel|intestine, dickdarm",
    "Bag_Bowel": "bowel bag",
    "Spc_Bowel": "bowel spc|space",
    "Colon": "colon|kolon",
    "Colon_Sigmoid": "colon? sigmoid|sigmoide|sigmoideum",
    "Kidney_{}": "kidney|niere|nier|rein|rinon|rene",
    "Kidneys": "BOTH? kidneys, BOTH kidney, nieren|reins|rinones",
    "Kidney_Hilum_{}": "kidney|renal hilum",
    "Kidney_Cortex_{}": "kidney|renal cortex",
    "Glnd_Adrenal_{}": "GLAND? adrenal|suprarenal, nebenniere|surrenale",
    "Ureter_{}": "ureter",
    "A_Celiac": "ARTERY|trunk celiac|coeliac",
    "V_Portal": "VEIN portal",
}

_PELVIS = {
    "Bladder": "urinary? bladder, blase|harnblase|vessie|vejiga|vescica|blaas",
    "Bladder_Wall": "bladder wall, blasenwand",
    "Urethra": "urethra|uretra|uretre|harnrohre|harnroehre",
    "Rectum": "rectum|rektum|recto|retto",
    "Rectal_Wall": "rectal|rectum wall",
    "Canal_Anal": "anal canal, analkanal",
    "Anus": "anus",
    "Prostate": "GLAND? prostate|prostata|prostaat",
    "SeminalVes": "seminal|sem VESICLE, samenblasen, vesicules seminales, vesiculas seminales",
    "SeminalVes_{}": "seminal|sem VESICLE, samenblase",
    "PenileBulb": "penile|penis bulb|bulbus, bulbe penien",
    "Testis_{}": "testis|testicle|hoden",
    "Uterus": "uterus|utero",
    "Cervix": "cervix uteri?",
    "Vagina": "vagina",
    "Ovary_{}": "ovary|ovar|ovaire|ovario",
    "Ovaries": "BOTH? ovaries",
    "Femur_{}": "BONE? femur",
    "Femur_Head_{}": "FEMORAL head, head of femur, caput femoris, femurkopf|huftkopf|hueftkopf, tete femorale, "
    "cabeza femoral, testa femorale|femore",
    "Femur_Neck_{}": "FEMORAL neck",
    "Bone_Pelvic": "pelvic bone|bones",
    "Bone_Pelvic_{}": "pelvic|hip bone",
    "Bone_Ilium_{}": "BONE? ilium",
    "BoneMarrow": "bone marrow",
    "A_Iliac_{}": "ARTERY iliac",
    "V_Iliac_{}": "VEIN iliac",
    "Skin": "skin|haut|peau|piel",
}

ORGANS = _BRAIN_AND_EYES | _HEAD_AND_NECK | _SPINE | _THORAX | _ABDOMEN | _PELVIS

# In lower case and without accents. Some are also people's names, such as Li, Herz and Brain.
ANATOMY_WORDS = frozenset(
    re.findall("[a-z]+", " ".join([*ORGANS.values(), *SHORTHAND.values(), *SIDES.values(), " ".join(ORGANS).lower()]))
)
