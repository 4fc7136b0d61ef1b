//! A Spiral server with 2,048 records of 16 KiB. For each line of standard input it answers one
//! query, checks the answer, and prints the CPU seconds that the server took.

use cpu_time::ProcessTime;
use spiral_rs::client::{Client, PublicParameters, Query};
use spiral_rs::server::{generate_random_db_and_get_item, process_query};
use spiral_rs::util::params_from_json;

const PARAMETERS: &str = r#"{
    "n": 2, "nu_1": 7, "nu_2": 4, "p": 256, "q2_bits": 22, "t_gsw": 7, "t_conv": 3,
    "t_exp_left": 5, "t_exp_right": 5, "instances": 2, "db_item_size": 16384
}"#;
const WANTED: usize = 1234;

fn main() {
    let parameters = params_from_json(PARAMETERS);
    let (record, table) = generate_random_db_and_get_item(&parameters, WANTED);
    let expected = record.to_vec(8, parameters.modp_words_per_chunk());

    for _ in std::io::stdin().lines() {
        // Keys travel with every query, since a server that kept them could link queries.
        let mut client = Client::init(&parameters);
        let keys = client.generate_keys().serialize();
        let query = client.generate_query(WANTED).serialize();

        let start = ProcessTime::now();
        let keys = PublicParameters::deserialize(&parameters, &keys);
        let query = Query::deserialize(&parameters, &query);
        let response = process_query(&parameters, &keys, &query, table.as_slice());
        let seconds = start.elapsed().as_secs_f64();

        assert!(client.decode_response(&response) == expected, "Spiral gave the wrong record");
        println!("{seconds}");
    }
}
