// Spark's side of the benchmark. Its arguments are FOLDER SCALE RUNS WORKLOAD...; it prints one JSON line a run.
import org.apache.spark.BarrierTaskContext
import org.apache.spark.graphx.{Graph, GraphLoader}
import org.apache.spark.graphx.lib.{LabelPropagation, ShortestPaths}
import org.apache.spark.ml.classification.{GBTClassifier, LogisticRegression}
import org.apache.spark.ml.clustering.KMeans
import org.apache.spark.ml.feature.PCA
import org.apache.spark.ml.functions.array_to_vector
import org.apache.spark.ml.recommendation.ALS
import org.apache.spark.ml.regression.LinearRegression
import org.apache.spark.sql.{DataFrame, SparkSession}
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

    val edges = s"$folder/edges.txt"
    def loaded(frame: DataFrame): DataFrame = { frame.cache().count(); frame }
    lazy val points = loaded(spark.read.parquet(s"$folder/points.parquet").withColumn("features", array_to_vector($"features")))
    lazy val ratings = {
      val all = spark.read.option("sep", "\t").schema("user int, item int").csv(edges)
      loaded(all.limit((all.count() / 4).toInt).repartition(parts).withColumn("rating", ($"user" + $"item") % 5 + 1))
    }
    lazy val graph = {
      val g = GraphLoader.edgeListFile(sc, edges, numEdgePartitions = parts).cache()
      g.numEdges; g.numVertices; g
    }
    def once[V, E](made: Graph[V, E])(result: Graph[V, E] => Any): Any = try result(made) finally made.unpersistVertices()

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
      case "barrier" =>
        sc.parallelize(0 until 2, 2).barrier().mapPartitions { rows =>
          (1 to 10).foreach(_ => BarrierTaskContext.get().allGather("x")); rows
        }.count()
      case "pagerank" => once(graph.staticPageRank(10))(_.vertices.values.max())
      case "components" => once(graph.connectedComponents())(_.vertices.values.distinct().count())
      case "triangles" => once(graph.triangleCount())(_.vertices.values.map(_.toLong).reduce(_ + _) / 3)
      case "shortest-paths" =>
        once(ShortestPaths.run(graph, Seq(sc.textFile(edges).first().split('\t')(0).toLong)))(_.vertices.filter(_._2.nonEmpty).count())
      case "label-propagation" => once(LabelPropagation.run(graph, 5))(_.vertices.values.distinct().count())
      case "kmeans" =>
        new KMeans().setK(32).setMaxIter(10).setTol(0).setInitMode("random").setSeed(1).fit(points).summary.numIter
      case "logreg" => new LogisticRegression().setMaxIter(20).setTol(0).fit(points).summary.totalIterations
      case "linreg" => new LinearRegression().fit(points).intercept
      case "pca" => new PCA().setInputCol("features").setK(8).fit(points).explainedVariance(0)
      case "gbt" => new GBTClassifier().setMaxIter(20).setMaxDepth(5).fit(points).getNumTrees
      case "als" => new ALS().setRank(10).setMaxIter(5).fit(ratings).rank
    }

    for (workload <- workloads; _ <- 1 to runs) {
      if (Set("pagerank", "components", "triangles", "shortest-paths", "label-propagation")(workload)) graph
      if (Set("kmeans", "logreg", "linreg", "pca", "gbt")(workload)) points
      if (workload == "als") ratings
      if (workload != "startup") System.gc()
      val start = System.nanoTime()
      val result = run(workload)
      println(f"""{"engine": "spark", "workload": "$workload", "seconds": ${(System.nanoTime() - start) / 1e9}%.3f, "result": $result}""")
    }
    spark.stop()
  }
}
