//! The Czech districts of the 1990s. The names are real, and every figure is drawn at random.

use super::random::Random;
use super::units::Hundredths;

/// Each region, its typical unemployment in hundredths of a percent, and its districts.
const REGIONS: [(&str, i64, &str); 8] = [
    ("Prague", 80, "Hl.m. Praha"),
    (
        "central Bohemia",
        260,
        "Benesov,Beroun,Kladno,Kolin,Kutna Hora,Melnik,Mlada Boleslav,Nymburk,Praha - vychod,\
        Praha - zapad,Pribram,Rakovnik",
    ),
    (
        "south Bohemia",
        220,
        "Ceske Budejovice,Cesky Krumlov,Jindrichuv Hradec,Pelhrimov,Pisek,Prachatice,Strakonice,\
        Tabor",
    ),
    (
        "west Bohemia",
        220,
        "Domazlice,Cheb,Karlovy Vary,Klatovy,Plzen - mesto,Plzen - jih,Plzen - sever,Rokycany,\
        Sokolov,Tachov",
    ),
    (
        "north Bohemia",
        480,
        "Ceska Lipa,Decin,Chomutov,Jablonec n. Nisou,Liberec,Litomerice,Louny,Most,Teplice,\
        Usti nad Labem",
    ),
    (
        "east Bohemia",
        240,
        "Havlickuv Brod,Hradec Kralove,Chrudim,Jicin,Nachod,Pardubice,Rychnov nad Kneznou,Semily,\
        Svitavy,Trutnov,Usti nad Orlici",
    ),
    (
        "south Moravia",
        300,
        "Blansko,Brno - mesto,Brno - venkov,Breclav,Hodonin,Jihlava,Kromeriz,Prostejov,Trebic,\
        Uherske Hradiste,Vyskov,Zlin,Znojmo,Zdar nad Sazavou",
    ),
    (
        "north Moravia",
        460,
        "Bruntal,Frydek - Mistek,Jesenik,Karvina,Novy Jicin,Olomouc,Opava,Ostrava - mesto,Prerov,\
        Sumperk,Vsetin",
    ),
];

/// It became a district in 1996, so it has no figures for 1995.
const YOUNGEST: &str = "Jesenik";

pub(super) struct District {
    pub inhabitants: i64,
    /// In crowns a month.
    pub salary: i64,
    /// In hundredths of a percent.
    pub unemployment: i64,
    /// The table's columns after the key.
    pub row: String,
}

pub(super) fn invent(random: &mut Random) -> Vec<District> {
    let all = REGIONS
        .iter()
        .flat_map(|&(region, jobless, names)| names.split(',').map(move |n| (n, region, jobless)));
    all.map(|(name, region, jobless)| district(name, region, jobless, random))
        .collect()
}

fn district(name: &str, region: &str, jobless: i64, random: &mut Random) -> District {
    let is_city = region == "Prague" || name.ends_with("mesto");
    let (inhabitants, salary) = match (region, is_city) {
        ("Prague", _) => (
            random.between(1_100_000, 1_300_000),
            random.between(11_800, 13_000),
        ),
        (_, true) => (
            random.between(180_000, 400_000),
            random.between(9_700, 10_900),
        ),
        _ => (random.skewed(60_000, 270_000), random.skewed(8_200, 10_800)),
    };
    let ([hamlets, villages, small_towns, towns], cities, urban) = if is_city {
        ([0, 0, 0, 1], 1, 10_000)
    } else {
        let towns = 1 + inhabitants / 80_000;
        let sizes = [
            random.skewed(15, 150),
            random.around(5, 50),
            random.around(1, 12),
            towns,
        ];
        (
            sizes,
            towns + random.between(1, sizes[2]),
            random.around(300, 880) * 10,
        )
    };
    let before = random.share(jobless, 45, 155);
    let unemployment = random.share(before, 105, 140);
    let entrepreneurs = random.around(75, 150) + if is_city { 30 } else { 0 };
    let crimes_before = inhabitants * (random.around(10, 35) + urban / 400) / 1000;
    let crimes = random.share(crimes_before, 92, 115);
    let of_1995 = |figure: String| {
        if name == YOUNGEST {
            String::new()
        } else {
            figure
        }
    };
    let row = format!(
        "{name},{region},{inhabitants},{hamlets},{villages},{small_towns},{towns},{cities},{},{salary},{},{},\
         {entrepreneurs},{},{crimes}",
        Hundredths(urban),
        of_1995(Hundredths(before).to_string()),
        Hundredths(unemployment),
        of_1995(crimes_before.to_string()),
    );
    District {
        inhabitants,
        salary,
        unemployment,
        row,
    }
}
