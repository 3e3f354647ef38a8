// Spark's side of the benchmark. Its arguments are FOLDER SCALE RUNS WORKLOAD...; it prints one JSON line a run.
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.functions._

object SparkPeer {
  def key(i: Long, keys: Long): Long = (i * 2654435761L) % keys

  def main(args: Array[String]): Unit = {
    val (folder, scale, runs, workloads) = (args(0), args(1).toDouble, args(2).toInt, args.drop(3))
    val spark = SparkSession.builder().getOrCreate()
    val sc = spark.sparkContext
    import spark.implicits._
    val parts = 4 * sc.defaultParallelism
    def scaled(n: Long): Long = (n * scale).toLong
    val (pairs, keys, facts, dims) = (scaled(50000000), scaled(5000000), scaled(20000000), scaled(5000000))

    def records = sc.binaryRecords(s"$folder/records.bin", 100)

    def run(workload: String): Any = workload match {
      case "wordcount" =>
        sc.textFile(s"$folder/words.txt").flatMap(_.split(' ')).map((_, 1L)).reduceByKey(_ + _, parts).count()
      case "wordcount-df" =>
        spark.read.text(s"$folder/words.txt").select(explode(split($"value", " ")).as("w"))
          .groupBy("w").count().agg(count("*"), sum("count")).head().getLong(0)
      case "sort" =>
        implicit val byKey: Ordering[Array[Byte]] = (a, b) => java.util.Arrays.compareUnsigned(a, 0, 10, b, 0, 10)
        records.map(r => (r.take(10), r.drop(10))).sortByKey(numPartitions = parts).count()
      case "sort-df" =>
        records.map(r => (r.take(10), r.drop(10))).toDF("k", "v").orderBy("k").queryExecution.toRdd.count()
      case "reduce" =>
        sc.range(0, pairs, 1, parts).map(i => (key(i, keys), i)).reduceByKey(_ + _, parts).values.max()
      case "reduce-df" =>
        spark.range(pairs).groupBy($"id" * 2654435761L % keys).agg(sum("id").as("s")).agg(max("s")).head().getLong(0)
      case "join" =>
        sc.range(0, facts, 1, parts).map(i => (key(i, dims), i))
          .join(sc.range(0, dims, 1, parts).map(i => (key(i, dims), i)), parts)
          .map { case (_, (a, b)) => a ^ b }.reduce(_ + _)
      case "join-df" =>
        def side(n: Long, name: String) = spark.range(n).select(($"id" * 2654435761L % dims).as("k"), $"id".as(name))
        side(facts, "a").join(side(dims, "b").hint("shuffle_hash"), "k").agg(sum($"a".bitwiseXOR($"b"))).head().getLong(0)
      case "tasks" => sc.parallelize(0 until 10000, 10000).count()
      case "jobs" => (1 to 200).map(_ => sc.parallelize(0 until 2, 2).count()).sum
      case "startup" => sc.parallelize(0 until 2, 2).count()
    }

    for (workload <- workloads; _ <- 1 to runs) {
      if (workload != "startup") System.gc()
      val start = System.nanoTime()
      val result = run(workload)
      println(f"""{"engine": "spark", "workload": "$workload", "seconds": ${(System.nanoTime() - start) / 1e9}%.3f, "result": $result}""")
    }
    spark.stop()
  }
}
